package trafficking

import (
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/sprocket/console/access"
	"example.com/sprocket/console/ui"
	"example.com/sprocket/console/web"
	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/catalog"
)

const (
	maxUpload   = 64 << 20
	maxFileName = 200

	filesField     = "files"
	overwriteField = "overwrite"
)

var uploadForm = ui.Form{Action: "/upload", Post: true, Submit: "Upload", Others: []ui.Button{{Text: "Preview", URL: "/upload/dry-run", Post: true}}, Fields: []ui.Field{{
	Name: filesField, Label: "Sheets", Control: ui.File, Required: true, Wide: true,
	Hint: fmt.Sprintf("CSV files, or an xlsx workbook's sheets, each named after its table. Up to %d MB in all.", maxUpload>>20),
}, {
	Name: overwriteField, Label: "Others' edits", Control: ui.Checks, Wide: true,
	Options: []ui.Option{{Value: "true", Label: "Overwrite rows even if they may have changed since the sheet was made"}},
}}}

func uploadPage(r *web.Request) (ui.Page, error) {
	sheets := ui.Table{Columns: ui.Header("File", "Columns, with optional ones in brackets", "#")}
	for _, k := range kinds {
		if k.table == catalog.Networks && !r.Can(access.Operator) {
			continue
		}
		var names []string
		for _, column := range k.table.Columns() {
			if names = append(names, column.Name); column.Optional {
				names[len(names)-1] = "[" + column.Name + "]"
			}
		}
		sheets.Rows = append(sheets.Rows, []ui.Cell{
			{Text: string(k.table) + ".csv", Code: true}, {Text: strings.Join(names, ", ")},
			{Button: &ui.Button{Text: "Download", URL: r.Link("/" + string(k.table) + "/sheet")}},
		})
	}
	return ui.Page{Title: "Upload", Subtitle: "Add or replace many rows at once, by id. If anything is wrong, nothing is saved.", Body: []ui.Block{
		uploadForm,
		ui.Card{Title: "Start from what you have", Note: "Uploading a downloaded sheet changes nothing until you edit it.", Body: []ui.Block{sheets}},
	}}, nil
}

type uploaded struct {
	Revision uint32  `json:"revision"`
	Tables   []tally `json:"tables"`
	// Skipped lists the sheets that hold no table, or are hidden.
	Skipped []string `json:"skipped,omitzero"`
	Warning string   `json:"warning,omitzero"`
}

// previewed is what an upload would do.
type previewed struct {
	uploaded
	Rows     []catalog.RowChange `json:"rows"`
	Unlisted int64               `json:"unlisted"`
}

type tally struct {
	Table     catalog.Table `json:"table"`
	Added     int64         `json:"added"`
	Changed   int64         `json:"changed"`
	Unchanged int64         `json:"unchanged"`
}

func (d Desk) upload(r *web.Request) (uploaded, error) {
	var summary catalog.Summary
	result, err := d.withFiles(r, func(c *catalog.Catalog, paths []string) (_ catalog.Summary, err error) {
		summary, err = c.Import(r.Context(), paths...)
		return summary, err
	})
	if err == nil {
		result.Warning = d.publish(r, summary)
	}
	return result, err
}

func (d Desk) previewUpload(r *web.Request) (previewed, error) {
	var preview catalog.Preview
	result, err := d.withFiles(r, func(c *catalog.Catalog, paths []string) (_ catalog.Summary, err error) {
		preview, err = c.Preview(r.Context(), paths...)
		return preview.Summary, err
	})
	return previewed{result, append([]catalog.RowChange{}, preview.Rows...), preview.Unlisted()}, err
}

// withFiles keeps a request's files on disk while they are imported.
func (d Desk) withFiles(r *web.Request, use func(*catalog.Catalog, []string) (catalog.Summary, error)) (uploaded, error) {
	overwrite, err := web.Parse(r, overwriteField, sheet.Cell.Bool, false)
	if err != nil {
		return uploaded{}, err
	}
	scratch, err := store.NewScratch(d.Config.Home.Temp())
	if err != nil {
		return uploaded{}, err
	}
	defer scratch.Close()
	dir := scratch.Path
	paths, err := saveFiles(dir, r.Files(filesField))
	if err != nil {
		return uploaded{}, err
	}
	actor := actorOf(r)
	actor.Wary = !overwrite
	summary, err := use(d.Catalog.As(actor), paths)
	if err != nil {
		return uploaded{}, withoutFolder(dir, refusal(err))
	}
	result := uploaded{Revision: summary.Revision}
	for _, t := range summary.Tables {
		result.Tables = append(result.Tables, tally{t.Table, t.Added, t.Changed, t.Unchanged})
	}
	for _, path := range summary.Skipped {
		result.Skipped = append(result.Skipped, strings.TrimPrefix(path, dir+string(filepath.Separator)))
	}
	return result, nil
}

// saveFiles keeps the files' names, since those say which table each holds.
func saveFiles(dir string, files []*multipart.FileHeader) (paths []string, _ error) {
	if len(files) == 0 {
		return nil, web.InvalidField(filesField, errors.New("choose at least one file"))
	}
	for _, file := range files {
		name := file.Filename // without any folder
		path := filepath.Join(dir, name)
		if filepath.Dir(path) != dir || len(name) > maxFileName || strings.ContainsRune(name, 0) || slices.Contains(paths, path) {
			return nil, web.InvalidField(filesField, fmt.Errorf("give %s a plain name of its own", sheet.Quote(name)))
		}
		if err := saveFile(path, file); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func saveFile(path string, file *multipart.FileHeader) error {
	in, err := file.Open()
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// withoutFolder makes a refusal name the files as their sender knows them.
func withoutFolder(dir string, err error) error {
	if refused, ok := errors.AsType[*web.Error](err); ok {
		strip := strings.NewReplacer(dir+string(filepath.Separator), "").Replace
		refused.Message = strip(refused.Message)
		for i := range refused.Problems {
			problem := &refused.Problems[i]
			problem.File, problem.Message = strip(problem.File), strip(problem.Message)
		}
	}
	return err
}

// afterUpload leads to the audit trail, which shows every value that was replaced.
func afterUpload(_ *web.Request, result uploaded) web.Next {
	return web.Next{URL: "/audit", Notice: strings.TrimSpace(result.Warning + " " + result.String())}
}

func (u uploaded) String() string {
	var text strings.Builder
	for _, t := range u.Tables {
		fmt.Fprintf(&text, "%s: %s added, %s changed, %s unchanged. ", kindOf(t.Table).title(), ui.Count(t.Added), ui.Count(t.Changed), ui.Count(t.Unchanged))
	}
	for _, name := range u.Skipped {
		fmt.Fprintf(&text, "Skipped %s. ", name)
	}
	return strings.TrimSpace(text.String())
}

// showUploadPreview has the form again below, since a browser keeps no file from one page to the next.
func showUploadPreview(_ *web.Request, p previewed) ui.Page {
	rows := ui.Table{Columns: ui.Header("What", "Would be", "Changes"), Empty: ui.Empty{Title: "Nothing would change"}}
	for _, row := range p.Rows {
		rows.Rows = append(rows.Rows, []ui.Cell{
			{Text: row.Name, Note: fmt.Sprint(ui.Label(row.Table.Noun()), " ", row.ID)},
			{Text: ui.Label(string(row.Action)), Tone: actionTones[row.Action]}, {Text: describeChanges(row.Changes)},
		})
	}
	if p.Unlisted > 0 {
		rows.Rows = append(rows.Rows, []ui.Cell{{Text: ui.Count(p.Unlisted) + " more"}, {}, {}})
	}
	return ui.Page{Title: "Preview", Subtitle: "Nothing has been saved. To save it, choose the files again and upload them.", Body: []ui.Block{
		ui.Card{Title: "What would change", Note: p.String(), Body: []ui.Block{rows}}, uploadForm,
	}}
}
