package outlook

import (
	"fmt"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/console/ui"
	"example.com/sprocket/console/web"
	"example.com/sprocket/jobs/forecast"
)

// AtRisk returns the first of a network's lines that are behind now or that the
// forecast expects to fall short, and how many there are.
func (o *Outlook) AtRisk(r *web.Request, most int) (_ []Line, total int, _ error) {
	lines, err := o.progress(r.Context(), r.Network.ID)
	if err != nil {
		return nil, 0, err
	}
	foreseen := map[int64]forecast.Line{}
	if _, err := o.readForecast(r, r.Network.ID, func(reader *forecast.Reader) error {
		all, err := reader.Lines(r.Context(), r.Network.ID, 0)
		for _, line := range all {
			foreseen[line.ID] = line
		}
		return err
	}); err != nil {
		return nil, 0, err
	}
	var risky []Line
	for _, line := range lines {
		if f := foreseen[line.ID]; f.FallsShort(line.Stage, line.Goal, line.End) {
			line.Stage, line.Warning = decision.AtRisk, fmt.Sprintf("forecast to fall short by %s", ui.Count(f.Shortfall))
		}
		if line.Stage == decision.AtRisk {
			risky = append(risky, line)
		}
	}
	first, err := o.named(r, risky[:min(len(risky), most)])
	return first, len(risky), err
}
