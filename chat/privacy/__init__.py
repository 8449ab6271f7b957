"""Export, erasure, retention and the masking of card numbers. Its modules lie in several layers."""
