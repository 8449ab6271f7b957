"""What the benchmarks of the chat share: a paced Messages API, the servers under test, and their clients."""
