"""What Prometheus sees. No label ever holds a person."""
