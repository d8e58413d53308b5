"""Merges the cameras' results into verdicts, holds them, and reports them."""
