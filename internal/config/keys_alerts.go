package config

// Alerts says where alerts go, and in what form.
type Alerts struct {
	// Webhook receives alerts; "" for none.
	Webhook     Template
	AlertFormat AlertFormat
	// OnFinish also sends one for each job that ends.
	OnFinish bool
}

// AlertFormat is the shape of a webhook's body. The zero value is FormatJSON.
type AlertFormat string

// The formats.
const (
	FormatJSON       AlertFormat = "json"
	FormatSlack      AlertFormat = "slack"
	FormatDiscord    AlertFormat = "discord"
	FormatGoogleChat AlertFormat = "google_chat"
)

func alertsForm() form[Alerts] {
	return object[Alerts]{keys: []key[Alerts]{
		field("webhook", single(anyText(), parseWebhook), func(a *Alerts) *Template { return &a.Webhook },
			"The URL that gets a JSON POST for each incident. It may hold ${NAME}."),
		field("format", choice(FormatJSON, FormatSlack, FormatDiscord, FormatGoogleChat).or("json"), func(a *Alerts) *AlertFormat { return &a.AlertFormat },
			"The shape of the body: heed's own, or a message for that chat service."),
		field("on_finish", boolean().or("false"), func(a *Alerts) *bool { return &a.OnFinish },
			"Also sends job_finished for each job that ends."),
	}, check: func(n *node, a *Alerts) {
		if a.OnFinish && a.Webhook == "" {
			n.get("on_finish").fail("it needs a webhook to send to")
		}
	}}.form()
}
