"""The numbers and charts of the dashboard."""
