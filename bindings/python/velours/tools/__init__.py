"""What `velours.train` and `velours.export` share."""
