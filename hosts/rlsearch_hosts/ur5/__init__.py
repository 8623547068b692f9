"""The UR5 reaching task: its rules, a compiled simulator, and the real arm."""
