"""Describes the payloads and the YAML file for other programs. The daemon never imports it."""
