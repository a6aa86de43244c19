"""Badge and face: takes badge reads, and verifies the person at the door."""
