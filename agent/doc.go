// Package agent does muster's work on a whole fleet.
//
// [LoadFleet] reads inventories and [Agent.Observe] reads every controller.
// [NewAudit] and [NewPlan] turn that observation into findings and into a plan,
// touching no host. [Agent.Apply] carries a plan out; nothing else changes a host.
//
// # The age of facts
//
// An apply reads all hosts before each step. If a slow host holds that up, it reads again each host whose answer
// is more than 3 s old. The slow host itself is then asked only about its etcd, and only if it is healthy or the
// step runs there. A voter without a leader is asked again two seconds later, so that an election is no finding.
//
// # The tests of the promises
//
// docs/safety.md numbers the promises. These tests hold them, here and in plays, hostops and internal/cli.
//
// Promise 1, that reading changes nothing:
//
//	TestAuditPlanAndBackupChangeNothingOnAnyHost
//
// Promise 2, that an apply does only what was planned:
//
//	TestRemoveMemberSendsExactlyThePlansCommandsWhileTheTargetRuns
//	TestGuardsRunAgainOnFreshFactsBeforeEachStep
//	TestDriftRefusesOneClusterAndLetsTheRestGoOn
//	TestARecoveryRefusesWhatHasChangedSinceItsPlanAndStopsNothing
//	TestTheSurvivorIsJudgedAgainAfterTheFence
//
// Promise 3, that no step costs quorum:
//
//	TestARemovalIsPlannedExactlyWhenAMajorityIsHealthyBeforeAndAfter
//	TestARestartIsPlannedExactlyWhenAMajorityStaysHealthyOrAnOutageIsAllowed
//	TestNoStepOfARepairCostsQuorumWhateverElseIsWrong
//	TestGeneratedDisasters
//	TestGeneratedWorldsOfKubeadmAndPlainEtcd
//
// Promise 4, that no voter is restarted which could not come back:
//
//	TestScenarios, with restart.txt, rolling.txt, next_start.txt and objects.txt
//	TestNothingIsStoppedThatCouldNotStartAgain
//
// Promise 5, that no change is repeated blindly:
//
//	TestALostReplyASecondFailureOrARivalCostsNothing
//	TestARemovalThatOnlyClaimsToBeDoneIsNotConfirmedOrRepeated
//
// Promise 6, that a killed apply resumes:
//
//	TestKilledBeforeOrAfterAnyStepTheSameApplyFinishesAndDoesNothingTwice
//	TestAnInterruptFinishesTheStepInHandAndReleasesTheLock
//	TestKilledBeforeOrAfterAnyStepOfARecoveryTheSameApplyFinishesAndFoundsOneCluster
//
// Promise 7, of one run at a time:
//
//	TestASecondApplyIsRefusedAndToldWhoHoldsTheLock
//	TestLosingTheLockStopsTheRun
//	TestApplyYieldsToK0sctlsLockUntilItIsStale
//	TestAListedHostOutOfReachMustBeDeclaredLostThoughNoMemberListHasIt
//
// Promise 8, that no secret is stored and no input is run:
//
//	TestASavedObservationHoldsNoSecretAndGivesTheSameAuditAndPlan
//	TestThePlansCommandIsNeverRunAndItsStepsAreJudgedAnew
//	TestInputsStayTextInTheShell
//	TestABundleHoldsNoPlantedSecret
//
// # Exhaustive and generated tests
//
// plays/exhaustive_test.go holds the plans for every cluster of 1 to 7 members, by health and target, against a
// naive model of raft majorities. No plan is unsafe, and a safe one is offered wherever one exists.
//
// worlds_test.go starts from the truth: machines, their data and its history, cuts, firewalls, TLS failures,
// unmounted disks, CAs made anew, wiped founders, strays, aliases, unlisted hosts, and an outsider who acts between
// plan and apply. It derives what muster would see, runs the real audit, planner and executor with every k0s play,
// and judges them by the world. recovery_test.go takes hosts and disks from the same worlds, for recover and
// restore. learner_test.go does both for kubeadm and plain etcd. sites_test.go spoils a single node, and follows
// each "Next:" until the audit passes; none may be refused or come twice. upgrade_test.go upgrades the worlds and
// rolls them back, with kills and starts that fail. go test runs 600 worlds of each kind.
//
// In the tests of mishaps, muster is killed before and after every change of every play, loses replies, meets a
// second failure and races a rival. A referee checks that each mishap happened, that the run which met it told the
// truth, that no step costs quorum, and that exactly the planned ID goes. go test does this on every distribution,
// with 100 random schedules, against an in-memory cluster and a simulated clock. It also runs each k0s play at
// least once on the practice fleet. The part sweeps of .ci/full repeats the mishaps there for repair, repair-cr,
// remove-member, remove-learner, restore-quorum and rejoin, with 12 random schedules, a writer running and etcd's
// own checks off. No acknowledged write may be lost.
//
// hostops/internal/backup/damage_test.go spoils a real database, a snapshot, an archive and an encrypted archive
// at random, with 150 seeds. Each copy must be refused, or differ from its peers by etcd's own hash, or restore to
// the same data.
package agent
