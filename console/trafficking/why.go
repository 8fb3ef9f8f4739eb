package trafficking

import (
	"errors"
	"net/url"
	"strings"
	"time"

	"example.com/sprocket/adserve"
	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/adserve/feedback"
	"example.com/sprocket/console/ui"
	"example.com/sprocket/console/web"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/rollout"
	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/warehouse/catalog"
)

// sitesTried is how many of the seller's own sites are tried when the question names none.
const sitesTried = 20

type explanation struct {
	Verdicts []verdict `json:"verdicts"`
	// Warning says that ad servers do not have the line as it is now.
	Warning string `json:"warning,omitzero"`
	line    row
}

type verdict struct {
	Site     string `json:"site"`
	Eligible bool   `json:"eligible"`
	Reason   string `json:"reason"`
}

// explain judges a line by the ad servers' own rules, on the catalog as it is now.
func (d Desk) explain(r *web.Request) (e explanation, _ error) {
	line, err := d.record(r, catalog.LineItems)
	if err != nil {
		return e, err
	}
	if e.line = rowOf(r, line); line.Archived {
		e.Verdicts = []verdict{{Reason: "archived"}}
		return e, nil
	}
	at, err := web.Parse(r, "at", sheet.Cell.Time, time.Now())
	if err != nil {
		return e, err
	}
	sites, err := d.sitesToTry(r, line.Owner)
	if err != nil {
		return e, err
	}
	builder := snapshot.NewBuilder(d.Config.Home.Temp(), decision.Rank)
	defer builder.Close()
	if err := d.Catalog.CompileLine(r.Context(), builder, line.ID, sites, r.Value("video")); err != nil {
		return e, err
	}
	s, err := builder.Open()
	if err != nil {
		return e, err
	}
	defer s.Release()
	pacer, err := feedback.Preview(r.Context(), d.Store, s, at, d.Config.Serve.FeedbackEvery)
	if err != nil {
		return e, err
	}
	if err := d.checkPartners(r, s, line.Owner); err != nil {
		return e, err
	}
	e.Verdicts = []verdict{}
	for _, site := range sites {
		request, err := adserve.ParseQuery(adQuery(r, site))
		if err != nil {
			return e, web.Invalid(err)
		}
		request.Site, request.Video = []byte(site), []byte(r.Value("video")) // which have been checked; "more" may name others
		request.Time, request.Pacer = adlog.Millis(at.UnixMilli()), pacer
		judged, err := decision.Explain(s, &request)
		if err != nil {
			return e, err
		}
		for _, one := range judged {
			e.Verdicts = append(e.Verdicts, verdict{site, one.Eligible, one.Reason})
		}
	}
	e.Warning, err = d.lagWarning(r, line)
	return e, err
}

// sitesToTry returns the keys of the sites that the question is about.
func (d Desk) sitesToTry(r *web.Request, seller int64) (keys []string, _ error) {
	if key := r.Value("site"); key != "" {
		return []string{key}, nil
	}
	sites, err := d.Catalog.As(catalog.Actor{Network: seller}).List(r.Context(), catalog.Listing{Table: catalog.Sites, Limit: sitesTried})
	for _, site := range sites.Records {
		keys = append(keys, site.Cells["key"])
	}
	return keys, err
}

// checkPartners lets a seller ask only about its own and its partners' sites and videos, as a reason tells whose they are.
func (d Desk) checkPartners(r *web.Request, s *snapshot.Snapshot, seller int64) error {
	partners, err := d.partners(r, seller)
	if err != nil {
		return err
	}
	if video, exists := s.Video([]byte(r.Value("video"))); exists && !partners[video.Network] {
		return web.InvalidField("video", errors.New("no agreement lets this network sell on that video"))
	}
	if key := r.Value("site"); key != "" {
		if site, exists := s.Site([]byte(key)); !exists || !partners[site.Network] {
			return web.InvalidField("site", errors.New("no site of this network or its partners has that key"))
		}
	}
	return nil
}

// adQuery returns the query string of the ad request that the question describes.
func adQuery(r *web.Request, site string) string {
	query := url.Values{"site": {site}}
	for name, values := range r.Values {
		if name != "site" && name != "at" && name != "more" && r.Value(name) != "" {
			query[name] = values
		}
	}
	return strings.TrimSuffix(query.Encode()+"&"+r.Value("more"), "&")
}

func (d Desk) lagWarning(r *web.Request, line catalog.Record) (string, error) {
	live, err := snapshot.Live(r.Context(), d.Store)
	if err != nil {
		return "", err
	}
	state, err := rollout.Read(r.Context(), d.Store)
	switch {
	case live.Position().Revision < line.Revision:
		return "Ad servers do not have this line item as it is now. The next push sends it.", err
	case state.Held || state.Rejected.Release == live.Content():
		return "Ad servers are rolled back to an earlier catalog, and may not have this line item as it is now.", err
	}
	return "", err
}

func (d Desk) questionPage(r *web.Request) (ui.Page, error) {
	line, err := d.record(r, catalog.LineItems)
	if err != nil {
		return ui.Page{}, err
	}
	return question(r, rowOf(r, line)), nil
}

func question(r *web.Request, line row) ui.Page {
	fields := []ui.Field{
		{Name: "site", Label: "Site key", Hint: "Empty tries your own sites."},
		{Name: "video", Label: "Video key"},
		{Name: "slot", Label: "Slot", Control: ui.Select, Options: ui.Options(ad.SlotNames[:]...)},
		{Name: "device", Label: "Device", Control: ui.Select, Options: ui.Options(ad.DeviceNames[:]...)},
		{Name: "country", Label: "Country", Placeholder: "US"},
		{Name: "at", Label: "Time", Placeholder: "Now", Hint: "Such as " + r.Today().Format(time.DateOnly) + " 20:00 -05:00."},
		{Name: "more", Label: "Other parameters", Placeholder: "kv.tier=free&max_duration=15"},
	}
	for i := range fields {
		fields[i].Value = r.Value(fields[i].Name)
	}
	return ui.Page{
		Title: "Why is it not serving?", Subtitle: "Judged by the ad servers' own rules, for a viewer who has seen no ads.",
		Trail: []ui.Link{{Text: "Line items", URL: "/line_items"}, line.link()},
		Body:  []ui.Block{ui.CardOf("Try a request", ui.Form{Action: line.link().URL + "/why", Submit: "Ask", Fields: fields})},
	}
}

func showExplanation(r *web.Request, e explanation) ui.Page {
	table := ui.Table{Columns: ui.Header("Site", "Verdict", "Reason"), Empty: ui.Empty{Title: "Name a site", Text: "This network has none of its own, so give the key of a partner's."}}
	for _, v := range e.Verdicts {
		badge := ui.Cell{Text: "Cannot serve", Tone: ui.Bad}
		if v.Eligible {
			badge = ui.Cell{Text: "Can serve", Tone: ui.Good}
		}
		table.Rows = append(table.Rows, []ui.Cell{{Text: v.Site, Code: true}, badge, {Text: ui.Sentence(v.Reason)}})
	}
	shown := question(r, e.line)
	if shown.Body = append([]ui.Block{table}, shown.Body...); e.Warning != "" {
		shown.Body = append([]ui.Block{ui.Notice{Tone: ui.Warn, Text: e.Warning}}, shown.Body...)
	}
	return shown
}
