"""What a set of files holds, before anything is stored."""
