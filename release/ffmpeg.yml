# What both packages take in place of the development environment's FFmpeg, which is under the GPL.
name: velours-ffmpeg
channels:
  - conda-forge
  - nodefaults
dependencies:
  - ffmpeg=8.1.1=lgpl*
