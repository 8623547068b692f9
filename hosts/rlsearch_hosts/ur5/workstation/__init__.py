"""What all users of the arm's workstation share on its disk: the queue, the lock and the pause. None needs Ray."""
