package probe

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"regexp"
	"strconv"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/rollout"
	"example.com/sprocket/formats/token"
)

const (
	// patience is for a request and all its beacons.
	patience       = 10 * time.Second
	parallelProbes = 32
	longestAnswer  = 64 << 10
)

// beacons has the impression twice, so that reduce has a duplicate to drop.
var beacons = []ad.Event{ad.Impression, ad.Start, ad.Impression, ad.Complete}

type target struct{ name, url string }

// targets returns the URLs of the settings, or else the servers that are alive and have a snapshot.
func (j Job) targets(ctx context.Context, now time.Time) (targets []target, _ error) {
	for _, url := range j.Settings.URLs {
		targets = append(targets, target{string(url), string(url)})
	}
	if len(targets) > 0 {
		return targets, nil
	}
	servers, err := rollout.NewBoard(j.Files).Servers(ctx)
	for _, s := range servers {
		if address, ok := addressOf(s, fleet.ThisHost()); ok && s.Alive(now) && s.Revision > 0 {
			targets = append(targets, target{s.ID.Server(), "http://" + address})
		}
	}
	return targets, err
}

// addressOf returns how a host reaches a server, if it can: another machine's loopback is not ours.
func addressOf(s rollout.Server, from string) (_ string, ok bool) {
	posted, err := netip.ParseAddrPort(s.Address)
	local, port := s.ID.Host() == from, strconv.Itoa(int(posted.Port()))
	switch {
	case err != nil:
		return "", false
	case posted.Addr().IsUnspecified() && local:
		return net.JoinHostPort("127.0.0.1", port), true
	case posted.Addr().IsUnspecified():
		return net.JoinHostPort(s.ID.Host(), port), s.ID.Host() != ""
	}
	return posted.String(), local || !posted.Addr().IsLoopback()
}

func (j Job) sendAll(ctx context.Context, now time.Time, targets []target) ([]Probe, error) {
	if len(targets) == 0 {
		return nil, nil
	}
	keys, err := j.Keys(ctx)
	if err != nil {
		return nil, err
	}
	if len(keys) == 0 { // before the first push, when there is nothing to probe
		return nil, nil
	}
	ring, err := token.NewKeyring(keys)
	if err != nil {
		return nil, err
	}
	probes := make([]Probe, len(targets))
	var sending errgroup.Group
	sending.SetLimit(parallelProbes)
	for i, t := range targets {
		sending.Go(func() error {
			pass := token.Pass{Transaction: uuid.New(), Time: adlog.Millis(now.UnixMilli())}
			probes[i] = Probe{Transaction: pass.Transaction.String(), Sent: pass.Time.Time(), Target: t.name, State: Waiting}
			if err := t.play(ctx, pass.Seal(ring)); err != nil {
				probes[i].State, probes[i].Detail = Failed, err.Error()
			}
			return ctx.Err()
		})
	}
	return probes, sending.Wait()
}

var beaconPath = regexp.MustCompile(`/event/(\w+)/[\w-]+`)

// play does as a player would, but takes only the paths of beacons, and so calls nothing but its target.
func (t target) play(ctx context.Context, pass string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	transport := new(http.Transport) // which takes no proxy and follows no redirect
	defer transport.CloseIdleConnections()
	document, err := get(ctx, transport, t.url+"/probe", http.Header{"Authorization": {"Bearer " + pass}}, http.StatusOK)
	if err != nil {
		return fmt.Errorf("ask for an ad: %w", err)
	}
	paths := map[string]string{}
	for _, match := range beaconPath.FindAllStringSubmatch(string(document), -1) {
		paths[match[1]] = match[0]
	}
	for _, event := range beacons {
		path, found := paths[event.String()]
		if !found {
			return errors.New("the answer holds no ad, as when a server cannot write its log")
		}
		if _, err := get(ctx, transport, t.url+path, http.Header{}, http.StatusNoContent); err != nil {
			return fmt.Errorf("fire the %s beacon: %w", event, err)
		}
	}
	return nil
}

func get(ctx context.Context, transport http.RoundTripper, url string, header http.Header, status int) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header = header
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, longestAnswer))
	if err == nil && response.StatusCode != status {
		err = fmt.Errorf("status %d, %.100q", response.StatusCode, bytes.TrimSpace(body))
	}
	return body, err
}
