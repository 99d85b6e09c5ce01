"""Trains a Mask R-CNN or a crop classifier: `python -m velours.train --help`."""
