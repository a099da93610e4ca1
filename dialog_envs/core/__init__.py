"""What a task is written against: state records, compile decorators, random streams, validation and policies."""
