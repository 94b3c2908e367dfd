"""What one call leaves for later ones: cached results, idempotency keys and confirmations.

It lies in the home's SQLite file or, for replicas, in Redis.
"""
