// Package wary learns to control a system from a few trials or from its logs.
//
// The method has four steps:
//
//  1. Run a base policy, and keep its transitions.
//  2. Fit an ensemble of neural dynamics models to them.
//  3. At every step, plan against all of the members, apply the first action,
//     and keep the transition that follows.
//  4. Refit after every so many steps.
//
// Where the data is thin the members disagree, so a plan that exploits one
// member's mistake is marked down by the others.
//
// Describe the task as a [problem.Problem], and make an [Agent] with [New]. Then
// hand [Agent.Run] a [plant.Plant], or call [Agent.Step] from a loop of your own.
package wary
