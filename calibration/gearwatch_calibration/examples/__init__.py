"""Labelled data as the windows and pictures that are learnt from."""
