package access

import (
	"slices"
	"strings"

	"tarn/kernel/wire"
	"tarn/notebook/api"
	"tarn/notebook/refusal"
	"tarn/notebook/workspace"
)

// Grants lists all grants.
func (s *Store) Grants() ([]api.Grant, error) {
	return workspace.List(s.db.Querier, func(g *api.Grant) []any { return []any{&g.ID, &g.Principal, &g.Kind, &g.Object, &g.Write} },
		"SELECT id, principal, kind, object, writes FROM grants ORDER BY object, principal")
}

// Grant gives access to data, in place of any grant of that object to that principal.
func (s *Store) Grant(grant api.Grant) (api.Grant, error) {
	if err := checkLabel("object", grant.Object); err != nil {
		return grant, err
	}
	forms := map[string]string{"catalog": "catalog", "schema": "catalog.schema", "volume": "catalog.schema.volume"}
	if form, dotted := forms[grant.Kind]; dotted {
		grant.Object = strings.ToLower(grant.Object)
		parts := strings.Split(grant.Object, ".")
		if len(parts) != strings.Count(form, ".")+1 || slices.Contains(parts, "") {
			return grant, refusal.Invalid.Because("A %s is named as %s, not %q.", grant.Kind, form, grant.Object)
		}
	} else if grant.Kind != wire.GrantMount && grant.Kind != wire.GrantSecrets {
		return grant, refusal.Invalid.Because("A grant is on a catalog, schema, volume, mount or secrets, not %q.", grant.Kind)
	}
	grant.ID = workspace.NewID()
	return grant, s.db.Write(func(tx workspace.Querier) error {
		if err := checkPrincipal(tx, grant.Principal); err != nil {
			return err
		}
		return tx.Exec("INSERT OR REPLACE INTO grants VALUES (?, ?, ?, ?, ?)", grant.ID, grant.Principal, grant.Kind, grant.Object, grant.Write)
	})
}

// Withdraw removes a grant.
func (s *Store) Withdraw(id string) error {
	return s.db.Change("grant", "DELETE FROM grants WHERE id = ?", id)
}

// Policy gathers what an account may do with data.
func (s *Store) Policy(account api.Account) (wire.Policy, error) {
	policy := wire.Policy{Admin: account.Admin}
	roles, err := s.Roles(account)
	if err != nil || account.Admin {
		return policy, err
	}
	policy.Grants, err = workspace.List(s.db.Querier, func(g *wire.Grant) []any { return []any{&g.Kind, &g.Object, &g.Write} },
		"SELECT kind, object, writes FROM grants WHERE principal IN (SELECT value FROM json_each(?))", principals(account))
	for _, standing := range roles {
		grant := wire.Grant{Kind: wire.GrantPipeline, Object: standing.Pipeline, Write: standing.Role.Includes(api.RoleRun)}
		policy.Grants = append(policy.Grants, grant)
	}
	return policy, err
}
