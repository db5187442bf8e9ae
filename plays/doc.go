// Package plays decides. It turns an observation into findings ([Diagnose]),
// an observation and a request into steps or refusals ([PlanCluster]), and
// says of each step, on fresh facts, whether it may run ([Judge]) and whether
// it has worked ([Confirm]).
//
// Every function is pure: no context, clock, logger or I/O. Planning calls
// Judge on the state that each step would leave, so a guard is written once
// and holds both when a plan is made and when it is applied.
package plays
