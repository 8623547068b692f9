"""Talking to a UR controller: its two interfaces and its dashboard. Nothing here decides how the arm moves.

link.py is the contract that both interfaces meet, and rtde_link.py and real_time_link.py are the two.
"""
