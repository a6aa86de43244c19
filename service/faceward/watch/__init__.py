"""The camera watcher and the publishers. They are clients of the service, and decide nothing."""
