"""gRPC handlers, access, limits and metrics: translation only."""
