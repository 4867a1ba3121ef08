package api

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

// getEnvironment needs no token, like the sign-in page that shows the same label. A job whose token
// is refused must still fail the commit status of the right environment.
func (s *Server) getEnvironment(c echo.Context) error {
	return c.JSON(http.StatusOK, map[string]string{"environment": s.environment})
}
