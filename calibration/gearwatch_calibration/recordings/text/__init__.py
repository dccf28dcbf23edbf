"""CSV and other text tables of samples."""
