"""Simulated clouds. Each follows the contract that its provider publishes."""
