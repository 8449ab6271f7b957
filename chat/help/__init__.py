"""Help articles: cutting them into passages, searching, loading a folder, and the record of use."""
