// Package plan has the types that the planner, the executor and the reports share: findings, requests, steps, the
// decisions of guards, and results. Most are stored as JSON, so their fields can never be removed. It does no I/O.
//
// # From a command line to a plan
//
// Each play has one row in plays.go. Its subcommands, flags, help, man page, the checks of a request, and its place
// in the inventory's schema and in docs/plays.md all come from that row. A command line, an inventory's plays and
// a finding's cure each give a [Request]. The agent reads what the row asks for, looks up the members that the
// request names, and calls the function that the cluster's distribution has for the play.
//
// # Add a flag
//
//  1. In request.go, add a field to [Request], and a [Flag] that reads and writes it. Copy FlagAllowRemoval for
//     a switch, FlagHostname for a text, or FlagDrainTimeout for a time.
//  2. In plays.go, add the flag to Takes in the row of each play that takes it.
//  3. In the play's play_*.go under plays/internal, read p.Request.FIELD.
//  4. Add a scenario, such as `plan play=defrag voters=3 my-switch my-flag=value`, and regenerate. Package plays
//     says how.
//
// An apply sees only the plan, so whatever the flag decides must show in the steps. An inventory's plays can set
// a flag only if inventory/native.go and the schema have a key for it.
package plan
