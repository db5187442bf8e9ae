package transport

import (
	"fmt"
	"sync"

	"github.com/hashicorp/go-hclog"
	"github.com/k0sproject/rig"
)

// rig's logger is global, and by default prints every command to stdout.
var rigLogger sync.Once

func logRigTo(logger hclog.Logger) {
	rigLogger.Do(func() { rig.SetLogger(rigLog{logger.Named("rig")}) })
}

type rigLog struct{ hclog.Logger }

func (l rigLog) Tracef(format string, args ...any) { l.Trace(fmt.Sprintf(format, args...)) }
func (l rigLog) Debugf(format string, args ...any) { l.Trace(fmt.Sprintf(format, args...)) }
func (l rigLog) Infof(format string, args ...any)  { l.Debug(fmt.Sprintf(format, args...)) }
func (l rigLog) Warnf(format string, args ...any)  { l.Warn(fmt.Sprintf(format, args...)) }
func (l rigLog) Errorf(format string, args ...any) { l.Error(fmt.Sprintf(format, args...)) }
