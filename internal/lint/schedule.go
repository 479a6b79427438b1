package lint

import (
	"strings"

	"patchbay/internal/jsontree"
	"patchbay/internal/workflow"
)

var (
	invalidCron = &Rule{Code: "INVALID_CRON", Family: Parameters,
		Doc: "n8n cannot read a cron expression, or it names no date. The workflow publishes, but its trigger never starts."}
	invalidInterval = &Rule{Code: "INVALID_INTERVAL", Family: Parameters,
		Doc: "A Schedule Trigger's interval does not fit its unit. From version 1.3 the trigger does not start; before, it fires at other times than meant."}

	scheduleRules = []*Rule{invalidCron, invalidInterval}
)

// checkSchedule looks at the resolved rules of a Schedule Trigger, a Cron node or a polling trigger.
func checkSchedule(p *pass, n *node) {
	var rows []string
	cron := "cronExpression"
	switch {
	case n.Type() == workflow.TypeScheduleTrigger:
		rows, cron = []string{"rule", "interval"}, "expression"
	case n.shortType == "cron":
		rows = []string{"triggerTimes", "item"}
	case n.spec.Polling:
		rows = []string{"pollTimes", "item"}
	default:
		return
	}
	for i, row := range n.spec.Parameters().Get(rows...).Items() {
		at := n.at("parameters", rows[0], rows[1]).index(i)
		if value := row.Get(cron); value != nil {
			checkCronValue(p, at.key(cron), value)
		}
		checkInterval(p, at, row)
	}
}

func checkCronValue(p *pass, at place, value *jsontree.Value) {
	text := strings.TrimPrefix(value.Text(), "=")
	if strings.Contains(text, "{{") {
		return
	}
	if err := checkCron(text); err != nil {
		p.add(invalidCron, at, "The trigger cannot start with the cron expression %s: %v. The fields are [second] minute hour day month weekday.", excerpt(value), err).
			about(text).Unfinished = text == ""
	}
}

func checkInterval(p *pass, row place, values *jsontree.Value) {
	unit := values.Get("field").Str()
	most := map[string]float64{"seconds": 59, "minutes": 59, "hours": 23, "days": 31}[unit]
	count := values.Get(unit + "Interval")
	if most > 0 && count.Is(jsontree.Number) && (count.Float() < 1 || count.Float() > most) {
		p.add(invalidInterval, row.key(unit+"Interval"), "An interval in %s must be from 1 to %v, not %s.", unit, most, excerpt(count)).
			warning(row.node.spec.Version < 1.3)
	}
}
