package simulation

// RunWithin is [Run] with another allowance for replays.
var RunWithin = run
