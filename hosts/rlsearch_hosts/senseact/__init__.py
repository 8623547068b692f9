"""The environments of SenseAct (Mahmood et al., 2018), which is installed separately, behind Gymnasium's interface."""
