"""What a run tells its user: snapshots on the way, a record, and the result. All are immutable."""
