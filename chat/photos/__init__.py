"""Customers' photos, from the uploaded file to the image block that Claude is sent."""
