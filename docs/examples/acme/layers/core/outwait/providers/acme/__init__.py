"""Acme, a made-up provider of servers."""
