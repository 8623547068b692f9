"""Why the arm did not do as asked."""


class ArmError(RuntimeError):
    """A run on the arm was cut short, through no fault of the learner."""


class NotReady(ArmError):
    """The arm failed a check, so nothing was moved. Trying again won't help until someone has seen to it."""


class Paused(ArmError):
    """Nothing moves until a person clears the pause."""

    def __str__(self) -> str:
        return f"The arm is paused: {self.args[0]}. Look at the arm, then run `platform robot resume`."
