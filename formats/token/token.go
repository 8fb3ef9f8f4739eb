// Package token carries an ad's log record through a player and back, inside a
// URL that nobody without the installation's keys can read or alter.
package token
