# A site behind a login form. Put in your own host and the names of the form's
# fields, then:
#
#   PORTAL_PASSWORD=... heed run urls.txt --config heed.yaml --out portal
#
# Hidden fields, such as a CSRF token, are carried over from the form.

sources:
  portal:
    hosts: [portal.example.com]
    auth:
      login:
        url: https://portal.example.com/login
        form: {email: me@example.com, password: "${PORTAL_PASSWORD}"}

    # Only a page for someone who is logged in counts.
    expect:
      css: ["a[href='/logout']"]
