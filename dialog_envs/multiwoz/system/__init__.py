"""The system side: state tracking, action grounding and the scripted expert."""
