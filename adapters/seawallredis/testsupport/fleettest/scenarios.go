package fleettest

import (
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

type scenario func(*testing.T, *Fleet)

func (s scenario) name() string {
	name := runtime.FuncForPC(reflect.ValueOf(s).Pointer()).Name()
	return name[strings.LastIndex(name, ".")+1:]
}

// sharingScenarios can run on one store at once.
var sharingScenarios = slices.Concat(quorumScenarios, probeScenarios, orderScenarios, faultScenarios, memberScenarios, nameScenarios)

// Run runs every scenario on a kind of store. They mostly wait, so all run at
// once. Those that stop the store get one of their own.
func Run(t *testing.T, start func(testing.TB) Store) {
	shared := start(t)
	var running sync.WaitGroup
	for _, s := range sharingScenarios {
		running.Go(func() { t.Run(s.name(), func(t *testing.T) { s(t, New(t, shared)) }) })
	}
	for _, s := range restartScenarios {
		running.Go(func() { t.Run(s.name(), func(t *testing.T) { s(t, New(t, start(t))) }) })
	}
	running.Wait()
}

// RunInVirtualTime runs every scenario on miniredis.
func RunInVirtualTime(t *testing.T) {
	for _, s := range slices.Concat(sharingScenarios, restartScenarios) {
		t.Run(s.name(), func(t *testing.T) { Virtually(t, s) })
	}
}
