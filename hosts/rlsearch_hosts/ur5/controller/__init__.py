"""Talking to a UR controller: its real-time port and its dashboard. Nothing here decides how the arm moves."""
