"""Clients for the APIs behind --base_url."""
