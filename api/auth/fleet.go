package auth

// MaySeeFleet refuses a caller for whom SeesMinion is false of every minion.
func (id Identity) MaySeeFleet() error {
	if err := id.checkNotOneRun(); err != nil {
		return err
	}
	if len(id.allow.Minions) == 0 && !id.ReadsFleet() {
		return id.refuse("see_fleet", "", "see the fleet")
	}
	return nil
}

// SeesMinion reports whether it may know a minion's status. A reader who runs nothing needs no allow.minions.
func (id Identity) SeesMinion(minion string) bool {
	return id.Reaches(minion) || len(id.allow.Minions) == 0 && id.ReadsFleet()
}

// ReadsFleet reports whether it may also read the results that others got on the minions which it sees.
func (id Identity) ReadsFleet() bool { return id.seesAll() || id.allow.SeeFleet || id.allow.Dismiss }

// MayDismiss checks the dismissing of a failure on a minion that it sees.
func (id Identity) MayDismiss() error {
	if err := id.checkMayWrite(); err != nil {
		return err
	}
	if !id.admin && !id.allow.Dismiss {
		return id.refuse("dismiss", "", "dismiss a failure")
	}
	return nil
}
