"""Recording, listing and reviewing the decisions in the audit trail."""
