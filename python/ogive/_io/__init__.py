"""Saves and loads histograms in the schema of UHI (Unified Histogram Interface). See docs/saving.md.

A record is a histogram as a dict in that schema. `uhi` converts the standard members, `writer_info` adds what
makes Ogive's own round trip exact, and `json_file` reads and writes the files.
"""
