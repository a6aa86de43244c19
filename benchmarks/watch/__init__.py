"""The camera watcher, on real streams."""
