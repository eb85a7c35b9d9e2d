"""Data that every layer shares: traces, findings, results and worker messages."""
