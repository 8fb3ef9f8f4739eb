// Package billing is the console's pages of statements and corrections.
package billing

import (
	"errors"
	"net/http"

	"example.com/sprocket/console/access"
	"example.com/sprocket/console/web"
	"example.com/sprocket/dags"
	"example.com/sprocket/jobs/correct"
	"example.com/sprocket/warehouse/register"
	"example.com/sprocket/warehouse/statement"
)

const maxCountsFile = 64 << 20

type pages struct {
	books    *statement.Books
	pipeline *dags.Pipeline
}

// Routes returns the routes. Closing and correcting are for operators, as both
// bind other networks, and a correction shows its seller's price.
func Routes(books *statement.Books, pipeline *dags.Pipeline) []web.Route {
	p := pages{books, pipeline}
	return []web.Route{
		web.View("/statements", access.Viewer, p.statements, showStatements),
		web.View("/statements/{month}", access.Viewer, p.statement, showStatement),
		web.Download("/statements/{month}/download", access.Viewer, p.download),
		web.Action("/statements/{month}/close", access.Operator, p.close, backToStatement).Else(p.statementPage),
		web.Submission("/statements/{month}/compare", access.Viewer, p.compare, showGaps).Uploading(maxCountsFile).Else(p.statementPage),

		web.View("/corrections", access.Operator, p.corrections, showCorrections),
		web.Page("/corrections/new", access.Operator, formPage),
		web.View("/corrections/{number}", access.Operator, p.correction, showCorrection),
		web.Submission("/corrections/dry-run", access.Operator, p.dryRun, showDryRun).Else(formPage),
		web.Action("/corrections", access.Operator, p.correct, onToCorrection).Else(formPage),
	}
}

// worded marks the errors whose words are meant for whoever asked.
func worded(err error) error {
	switch {
	case errors.As(err, new(correct.RefusalError)):
		return web.Invalid(err)
	case errors.As(err, new(statement.RefusalError)), errors.Is(err, register.ErrOvertaken):
		return web.Errorf(http.StatusConflict, "%v", err)
	}
	return err
}
