package config

import (
	"errors"
	"io/fs"
	"net/url"
	"path"
	"strings"
)

// Store names an S3 bucket, or nothing for the folder in the home.
type Store struct {
	S3 S3 `yaml:"s3"`
}

// S3 is a place in a bucket, and how to reach it.
type S3 struct {
	// Endpoint is the server's URL. It has no default, so that nothing is sent where nobody asked.
	Endpoint string `yaml:"endpoint"`
	Bucket   string `yaml:"bucket"`
	// Prefix is the store's folder in the bucket.
	Prefix string `yaml:"prefix"`
	// Region, AccessKey and SecretKey come from the environment if they are empty.
	Region    string `yaml:"region"`
	AccessKey string `yaml:"access_key"`
	SecretKey string `yaml:"secret_key"`
	// CAFile is the path, from the home, of certificates to trust instead of the system's.
	CAFile string `yaml:"ca_file"`
}

// IsSet reports whether the store is in S3.
func (s S3) IsSet() bool { return s != S3{} }

// Overlaps reports whether either place lies in the other.
func (s S3) Overlaps(other S3) bool {
	a, b := strings.Trim(path.Join(s.Bucket, s.Prefix), "/")+"/", strings.Trim(path.Join(other.Bucket, other.Prefix), "/")+"/"
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) // whatever the endpoints, as a server may have many names
}

// At returns the place that a URL such as s3://bucket/prefix names. It is on the
// same server, with the same credentials, unless another endpoint is given.
func (s S3) At(place, endpoint string) (S3, error) {
	if endpoint != "" && strings.TrimRight(endpoint, "/") != strings.TrimRight(s.Endpoint, "/") {
		s = S3{Endpoint: endpoint}
	}
	s.Bucket, s.Prefix, _ = strings.Cut(strings.TrimPrefix(place, "s3://"), "/")
	if err := s.check(); err != nil {
		return s, errors.New(strings.ReplaceAll(err.Error(), "store.s3.", "the "))
	}
	return s, nil
}

// check quotes no value, as a secret may have been pasted into any.
func (s S3) check() error {
	endpoint, err := url.Parse(s.Endpoint)
	prefix := strings.Trim(s.Prefix, "/")
	switch {
	case !s.IsSet():
		return nil
	case err != nil || !plainBaseURL.MatchString(s.Endpoint) || strings.Trim(endpoint.Path, "/") != "":
		return errors.New("store.s3.endpoint must be a URL without a user or a path, as in https://s3.eu-west-1.amazonaws.com")
	case s.Bucket == "" || strings.Contains(s.Bucket, "/"):
		return errors.New("store.s3.bucket must be a bucket's name alone; a folder in it goes in store.s3.prefix")
	case prefix != "" && (prefix == "." || !fs.ValidPath(prefix)):
		return errors.New("store.s3.prefix must be a plain path, as in sprocket/live")
	case (s.AccessKey == "") != (s.SecretKey == ""):
		return errors.New("store.s3.access_key and store.s3.secret_key go together")
	case s.CAFile != "" && endpoint.Scheme != "https":
		return errors.New("store.s3.ca_file needs an https endpoint")
	}
	return nil
}
