"""The papers' synthetic faces for one person."""
